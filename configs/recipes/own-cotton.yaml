# Your own cotton photos, one folder a class. These diseases are SAR-CLD-2024's, which works as
# downloaded.
crop: cotton
classifier: {network: hybrid, epochs: 4, learning_rate: 0.0015}
screener: {network: mobilenet, epochs: 4, learning_rate: 0.002}

diseases:
  bacterial_blight: {coarsest_gsd_mm: 0.5}
  curl_virus: {coarsest_gsd_mm: 1.0, has_lesions: false}
  leaf_reddening: {coarsest_gsd_mm: 1.0}
  herbicide_growth_damage: {coarsest_gsd_mm: 1.0, has_lesions: false}
  leaf_hopper_jassids: {coarsest_gsd_mm: 0.5, has_lesions: false}
  leaf_variegation: {coarsest_gsd_mm: 1.0, has_lesions: false}

sources:
  # Add a not_crop folder of soil, tracks and verges, or they may be called crop.
  - {name: own, folder: ., views: 8000}
  - {name: everyday, kind: everyday, views: 200}
