# The cotton profile. docs/advice.md explains each key, and how to use an edited copy.
# Thresholds are regional: have an agronomist approve them. The sources give the favourable
# ranges and the rules; limits of temperature, efficacies, costs, weights and stage days are
# cropscout's own estimates, as is any value marked "ours".
crop: cotton
stages: {emergence: 7, seedling: 14, squaring: 38, first_bloom: 60, peak_bloom: 80, cutout: 100,
         open_boll: 118, harvest: 155}
crop_value_per_ha: 2000
spray_cost_per_ha: 65
most_wind_m_s: 4.5
urgency: {severity: 0.45, confidence: 0.2, weather: 0.35, immediate_from: 0.6, high_severity_pct: 20}
ranking: {efficacy: 0.6, cost: 0.3, suitability: 0.4, least_score: 0.25}

diseases:
  bacterial_blight:
    sources:
      - https://thomascountyag.com/2016/08/03/bacterial-blight-in-cotton/
      - https://phytogencottonseed.com/agronomy/phytogen-brand-w3fe-varieties-deliver-resistance-b
    check: >-
      Look for angular, water-soaked spots bounded by veins, and for greasy spots on bolls. Count
      the plants affected, once the leaves are dry.
    favoured: {temperature_c: [20, 33, 40], wet_hours: [4, 24], wet_humidity_pct: 85}
    remedies:
      - {action: "Shorten leaf wetness: cut overhead watering and rank growth", efficacy: 0.4, cost: 0.2}
      - &resistant {action: "Next season, sow a resistant variety", efficacy: 0.6, cost: 0.2, next_season: true}

  target_spot:
    sources:
      - https://www.aces.edu/blog/topics/crop-production/target-spot-of-cotton/
      - https://www.cottongrower.com/crop-inputs/insect-disease-management/july-conditions-favorable-for-target-spot/
      - https://seminolecropnews.wordpress.com/2013/07/10/cotton-leaf-spot/
      - http://southeastfarmpress.com/cotton/target-leaf-spot-found-north-carolina-cotton
    check: >-
      Look inside the lower canopy for ringed spots over 6 mm wide, and count the plants that have
      any. Spots that start on the top leaves suggest potassium shortage, which no fungicide helps.
    note: It starts low in the canopy, and leaves can drop within two weeks.
    favoured: {temperature_c: [15, 27, 36], wet_hours: [10, 24]}
    spraying:
      stages: [first_bloom, peak_bloom]
      threshold: {susceptible: 0, moderate: 25}   # Ours.
    remedies:
      - {action: Apply a foliar fungicide that reaches the lower canopy, input: fungicide, efficacy: 0.7, cost: 0.6}
      - {action: "Shorten leaf wetness: cut overhead watering and rank growth", efficacy: 0.3, cost: 0.2}

  curl_virus:
    sources: [http://www.icar.org.in/node/5012]
    check: >-
      Look for curled leaves with thickened veins; jassid injury curls leaves too. Before 10:00,
      count adult whiteflies a leaf on 20 plants, taking top, middle and bottom leaves in turn.
    note: No spray cures an infected plant. Only the whitefly that spreads the virus can be treated.
    spraying:
      stages: [emergence, cutout]
      measure: insects_per_leaf
      threshold: {susceptible: 6, moderate: 6, resistant: 6}
      lasts_days: 7
      most_a_season: 4
    remedies:
      - {action: Apply a selective insecticide against whitefly, input: insecticide, efficacy: 0.6, cost: 0.5}
      - *resistant

  fusarium_wilt:
    sources:
      - https://www.lsuagcenter.com/portals/communications/publications/agmag/archive/2003/spring/managing-fusarium-wiltrootknot-nematode-complex
    check: >-
      Cut a wilted stem and look for brown vessels. Dig the roots and look for nematode galls.
      Count the plants affected.
    note: The fungus lives in the soil, and root-knot nematodes make it worse.
    remedies:
      - *resistant
      - {action: "Test the soil for root-knot nematodes, and rotate", efficacy: 0.4, cost: 0.3, next_season: true}

  leaf_reddening:
    sources:
      - https://www.thehindu.com/todays-paper/tp-features/tp-sci-tech-and-agri/magnesium-deficiency-in-cotton/article28511361.ece
      - https://agrostar.in/article/now-you-have-to-face-the-issue-on-reddening-of-cotton/5f62509764ea5fe3bd9f7aef
    check: >-
      Older leaves that are red between green veins suggest magnesium shortage. Brittle red leaves
      suggest jassids, so look underneath. Check for dry or waterlogged soil.
    note: This is a symptom of stress, not an infection, and red leaves do not turn green again.
    remedies:
      - &test {action: Test the leaves and soil for nutrients, efficacy: 0.4, cost: 0.1}
      - {action: Feed the magnesium or nitrogen that the test finds short, input: feed, efficacy: 0.6, cost: 0.4}
      - &water {action: Irrigate, input: irrigation, efficacy: 0.5, cost: 0.4}

  yellowish_leaf:
    sources:
      - https://www.cibra.com/en/deficiencias/cotton-magnesium-deficiency-mg/
      - https://www.lsuagcenter.com/portals/communications/publications/agmag/archive/2003/spring/managing-fusarium-wiltrootknot-nematode-complex
    check: >-
      Note whether old or young leaves yellow first, and whether the veins stay green. Rule out
      wilt (brown vessels), nematodes (root galls), sucking pests and waterlogging.
    note: Yellowing is a symptom with many causes.
    remedies:
      - *test
      - {action: Feed the nutrient that the test finds short, input: feed, efficacy: 0.6, cost: 0.4}
      - *water

  aphids:
    sources: [https://agrilife.org/texasrowcrops/2016/05/06/cotton]
    check: >-
      Count aphids a leaf on 20 plants, taking top, middle and bottom leaves in turn. Note
      ladybirds and parasitised aphids. The camera sees only their injury.
    note: Broad-spectrum sprays kill their enemies and cause outbreaks.
    favoured: {temperature_c: [8, 25, 35]}
    spraying:
      stages: [seedling, open_boll]
      measure: insects_per_leaf
      threshold: {susceptible: 50, moderate: 50, resistant: 50}
      lasts_days: 7
      most_a_season: 4
    remedies:
      - {action: Apply a selective insecticide against aphids, input: insecticide, efficacy: 0.8, cost: 0.5}
      - {action: Spare natural enemies by avoiding broad-spectrum sprays, efficacy: 0.3, cost: 0}

  army_worm:
    sources:
      - https://cottonbugs.tamu.edu/foliage-feeding-pests/beet-armyworm
      - https://cottonbugs.tamu.edu/fruit-feeding-pests/fall-armyworm
    check: >-
      Search leaves, blooms and boll bracts for egg masses and larvae, and count the plants with
      live larvae. An inverted Y on the head marks the fall armyworm.
    note: Control pays once they damage fruit, and larvae over 13 mm are hard to kill.
    spraying:
      stages: [squaring, cutout]
      threshold: {susceptible: 10, moderate: 10, resistant: 10}   # Ours.
      lasts_days: 7
      most_a_season: 4
    remedies:
      - {action: Apply a selective insecticide while the larvae are small, input: insecticide, efficacy: 0.7, cost: 0.5}
