# Your own maize photos, one folder a class. Kaggle's maize sets work as downloaded.
crop: maize
classifier: {network: hybrid, epochs: 4, learning_rate: 0.0015}
screener: {network: mobilenet, epochs: 4, learning_rate: 0.002}

diseases:
  northern_leaf_blight: {coarsest_gsd_mm: 1.0}
  gray_leaf_spot: {coarsest_gsd_mm: 0.5}
  common_rust: {coarsest_gsd_mm: 0.5}

sources:
  # Add a not_crop folder of soil, tracks and verges, or they may be called crop.
  - {name: own, folder: ., views: 8000}
  - {name: everyday, kind: everyday, views: 200}
