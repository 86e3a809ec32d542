# The shipped cotton bundle. docs/training.md explains each key.
crop: cotton
gsd_mm: 0.4
enhancement: [adaptive_median, clahe]
classifier: {network: hybrid, epochs: 3, learning_rate: 0.0012, batch_size: 16}
screener: {network: mobilenet, epochs: 2, learning_rate: 0.002}
screener_views: 3

diseases:
  bacterial_blight: {coarsest_gsd_mm: 0.5}
  curl_virus: {coarsest_gsd_mm: 1.0, has_lesions: false}
  fusarium_wilt: {coarsest_gsd_mm: 1.0, has_lesions: false}
  leaf_reddening: {coarsest_gsd_mm: 1.0}
  yellowish_leaf: {coarsest_gsd_mm: 1.0, has_lesions: false}
  aphids: {coarsest_gsd_mm: 0.25, has_lesions: false}
  army_worm: {coarsest_gsd_mm: 0.5, has_lesions: false}
  target_spot: {coarsest_gsd_mm: 1.0}

sources:
  - name: cotton_cotad
    views: 3600
    canopy_share: 0.3
    leaf_mm: 110
    leaf_share: 0.9
    credit: Ali et al. 2025, arXiv:2507.18532
    licence: not verified
  - name: cotton_noon
    views: 1000
    canopy_share: 0.15
    leaf_mm: 110
    leaf_share: 0.6
    credit: Noon et al. 2021
    licence: not verified
  - name: cotton_dhamur
    views: 200
    canopy_share: 0.1
    leaf_mm: 110
    leaf_share: 0.9
    credit: Kaggle user dhamur
    licence: not verified
  - name: uav_maize_tiles
    kind: aerial
    views: 200
    labels: {maize_canopy: [uncertain, not_crop]}
    credit: Amber Benbow; model-labelled
    licence: not verified
  - name: aerial_negatives_tiles
    kind: aerial
    views: 400
    credit: Dennis Baldwin and Piero Toffanin; model-labelled
    licence: CC0 1.0 and BSD 2-Clause
  # Leaves of other plants teach the networks what they do not know.
  - name: maize_plantdoc
    views: 200
    canopy_share: 0
    labels: {"*": [uncertain, not_crop]}
    credit: Singh et al. 2020, doi:10.1145/3371158.3371196
    licence: CC BY 4.0; third parties may hold rights in the photos
  - name: lesion_masks_field
    views: 200
    canopy_share: 0
    labels: {"*": [uncertain, not_crop]}
    credit: Fakhre Alam; photographers unknown
    licence: not verified
  - name: everyday
    kind: everyday
    views: 200
    credit: scikit-image's sample pictures, by NASA, SpaceX and others
    licence: CC0 1.0 or public domain
  - name: painted
    kind: painted
    views: 400
    credit: cropscout's simulator
    licence: Apache-2.0
