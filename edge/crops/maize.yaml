# The maize profile. docs/advice.md explains each key, and how to use an edited copy.
# Thresholds are regional: have an agronomist approve them. The sources give the favourable
# ranges and the rules; limits of temperature, efficacies, costs, weights and stage days are
# cropscout's own estimates, as is any value marked "ours".
crop: maize
stages: {VE: 7, V1: 10, V2: 14, V3: 18, V4: 22, V5: 26, V6: 30, V7: 34, V8: 38, V9: 41, V10: 44,
         V11: 47, V12: 50, V13: 52, V14: 54, V15: 56, V16: 58, V17: 60, V18: 62, VT: 64,
         R1: 67, R2: 78, R3: 86, R4: 93, R5: 103, R6: 125}
crop_value_per_ha: 2000
spray_cost_per_ha: 75
most_wind_m_s: 4.5
urgency: {severity: 0.45, confidence: 0.2, weather: 0.35, immediate_from: 0.6, high_severity_pct: 20}
ranking: {efficacy: 0.6, cost: 0.3, suitability: 0.4, least_score: 0.25}

diseases:
  northern_leaf_blight:
    sources:
      - https://www.pioneer.com/us/agronomy/corn_fungicide_decision_guide_cropfocus.html
      - http://www.extension.iastate.edu/Pages/eccrops/jfcu100701.html
    check: >-
      Look for cigar-shaped lesions 25 to 150 mm long on the ear leaf and the three below it.
      Count the plants that have any, in the hotspot and away from it.
    favoured: {temperature_c: [10, 22, 33], wet_hours: [6, 18]}
    spraying:
      stages: [V12, R3]
      threshold: {susceptible: 0, moderate: 50}   # Any lesion; 50 is ours.
    remedies:
      - &fungicide {action: Apply a foliar fungicide, input: fungicide, efficacy: 0.8, cost: 0.6}
      - &rotate {action: "Next season, rotate and sow a resistant hybrid", efficacy: 0.4, cost: 0.3, next_season: true}

  gray_leaf_spot:
    sources:
      - https://eupdate.agronomy.ksu.edu/article/fungicide-management-of-gray-leaf-spot-don-t-miss-treatment-window-288
      - http://www.agprofessional.com/resource-centers/corn/disease/news/Gray-leaf-spot-on-corn-125654233.html
    check: >-
      Look for narrow, straight-sided lesions on the third leaf below the ear and above it, and
      count the plants that have any. Wavy edges suggest bacterial leaf streak, which no fungicide
      controls.
    note: It climbs from the lower leaves, so what shows from above is already advanced.
    favoured: {temperature_c: [14, 27, 35], wet_hours: [11, 24], dry_hours: 6}
    spraying:
      stages: [V12, R3]
      threshold: {susceptible: 0, moderate: 50}   # 50 is ours.
    remedies: [*fungicide, *rotate]

  common_rust:
    sources:
      - https://www.dekalbasgrowdeltapine.com/en-us/agronomy/identifying-and-managing-common-rust-of-corn.html
      - https://corn.ipmpipe.org/common-corn-rust/
    check: >-
      Look for brick-red pustules on both sides of the leaf. Orange ones crowded on the upper side
      suggest southern rust, which costs more: send a sample to a clinic.
    note: Common rust is seldom worth treating in hybrids.
    favoured: {temperature_c: [8, 20, 30], wet_hours: [4, 12], wet_humidity_pct: 95}
    no_spray: not_worth_treating

  streak_virus:
    sources:
      - http://maizedoctor.cimmyt.org/en/maize-streak-virus
      - "Bosque-Pérez and Buddenhagen 1999, South African Journal of Plant and Soil 16:50"
    check: >-
      Look for broken yellow streaks along the veins of the youngest leaves, and for leafhoppers.
      Count the plants affected.
    note: Leafhoppers carry this virus from cereals and wild grasses.
    remedies:
      - {action: "Next season, sow a resistant variety", efficacy: 0.6, cost: 0.2, next_season: true}
      - {action: Clear the grasses that host the virus and its leafhoppers, efficacy: 0.3, cost: 0.3}

  # Coarse labels, for lesions that the model cannot name.
  leaf_blight:
    sources: [http://www.extension.iastate.edu/Pages/eccrops/jfcu100701.html]
    may_be: [northern_leaf_blight, gray_leaf_spot]
    check: >-
      Name the disease: long cigar shapes are northern leaf blight, and narrow rectangles are gray
      leaf spot. Count the plants affected on the ear leaf and the three below it.

  leaf_spot:
    sources: [https://www.greenbook.net/field-guide/diseases/gray-leaf-spot]
    may_be: [gray_leaf_spot, common_rust]
    check: >-
      Name the disease: narrow rectangles are gray leaf spot, and raised pustules that rub off are
      rust. Count the plants affected on the ear leaf and the three below it.
