# A Wiener filter, EfficientNet-B0 and an attention ConvLSTM.
base: maize.yaml
enhancement: [wiener]
classifier: {network: convlstm, epochs: 6, learning_rate: 0.002}
