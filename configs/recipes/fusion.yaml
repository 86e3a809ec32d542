# ResNet-18, mRMR and self-attention. Add `sensors: weather.csv` to fuse the weather too.
base: maize.yaml
classifier: {network: fusion, epochs: 10, learning_rate: 0.002, dropout: 0.2}
