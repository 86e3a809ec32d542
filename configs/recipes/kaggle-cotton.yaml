# Kaggle's cotton leaf disease set (Noon et al.), as downloaded.
base: own-cotton.yaml

diseases:
  bacterial_blight: {coarsest_gsd_mm: 0.5}
  curl_virus: {coarsest_gsd_mm: 1.0, has_lesions: false}
  fusarium_wilt: {coarsest_gsd_mm: 1.0, has_lesions: false}
