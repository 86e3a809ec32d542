# The shipped maize bundle. docs/training.md explains each key.
crop: maize
gsd_mm: 0.4
enhancement: [adaptive_median, clahe]
classifier: {network: hybrid, epochs: 3, learning_rate: 0.0012, batch_size: 16}
screener: {network: mobilenet, epochs: 2, learning_rate: 0.002}
screener_views: 3

diseases:
  northern_leaf_blight: {coarsest_gsd_mm: 2.0}
  gray_leaf_spot: {coarsest_gsd_mm: 0.5}
  common_rust: {coarsest_gsd_mm: 0.5}
  streak_virus: {coarsest_gsd_mm: 0.5, has_lesions: false}
  leaf_blight: {coarsest_gsd_mm: 0.5, may_be: [northern_leaf_blight, gray_leaf_spot]}
  leaf_spot: {coarsest_gsd_mm: 0.5, may_be: [gray_leaf_spot, common_rust]}

sources:
  - name: maize_plantvillage
    views: 4400
    canopy_share: 0.4
    plain_background: true
    leaf_mm: 80
    leaf_share: 0.85
    credit: Hughes, Salathé and Mohanty 2016, doi:10.3389/fpls.2016.01419
    licence: not verified
  - name: maize_ccmt
    views: 2200
    canopy_share: 0.25
    leaf_mm: 80
    leaf_share: 0.6
    credit: Mensah et al. 2023, doi:10.17632/bwh3zbpkpv.1
    licence: CC BY 4.0, not verified at the publisher
  - name: maize_plantdoc
    views: 1800
    canopy_share: 0.15
    leaf_mm: 80
    leaf_share: 0.6
    credit: Singh et al. 2020, doi:10.1145/3371158.3371196
    licence: CC BY 4.0; third parties may hold rights in the photos
  - name: uav_maize_tiles
    kind: aerial
    views: 400
    # Nobody assessed this canopy's health. All that is known is that tassels are no disease.
    labels: {maize_canopy: [healthy, uncertain]}
    credit: Amber Benbow; model-labelled
    licence: not verified
  - name: aerial_negatives_tiles
    kind: aerial
    views: 400
    credit: Dennis Baldwin and Piero Toffanin; model-labelled
    licence: CC0 1.0 and BSD 2-Clause
  # Leaves of other plants teach the networks what they do not know.
  - name: lesion_masks_field
    views: 200
    canopy_share: 0
    labels: {"*": [uncertain, not_crop]}
    credit: Fakhre Alam; photographers unknown
    licence: not verified
  - name: cotton_noon
    views: 200
    canopy_share: 0
    labels: {"*": [uncertain, not_crop]}
    credit: Noon et al. 2021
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
