# The segmenter that both shipped bundles hold. docs/severity.md explains each key.
segmenter: {epochs: 3, learning_rate: 0.004, batch_size: 8, dropout: 0}

sources:
  - {kind: masked, photos: lesion_masks_coffee/train, views: 1600}
  - {kind: masked, photos: lesion_masks_field/train, views: 400}
  - {kind: masked, photos: lesion_masks_wheat/train, views: 200}
  - {kind: healthy, photos: maize_*/train/healthy, views: 1000}
  - {kind: healthy, photos: cotton_*/train/healthy, views: 1200}
  - {kind: healthy, photos: uav_maize_tiles/train/maize_canopy, views: 200}
  - {kind: diseased, photos: "maize_plantvillage/train/[!h]*", views: 800, plain_background: true}
  - {kind: diseased, photos: "cotton_cotad/train/[bl]*", views: 400}
  - {kind: ground, photos: aerial_negatives_tiles/train, views: 200}

val: [lesion_masks_coffee/val, lesion_masks_field/val]
