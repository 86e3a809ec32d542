# A station's settings. Every value here is the default, so keep only what you change.
# Commented keys are unset by default. Paths are relative to this file.

station: station                  # the name in MQTT topics: cropscout/<station>/...
# state_dir: /var/lib/cropscout   # findings, photos and flight logs; default ~/.local/state/cropscout
# cache_dir: /var/cache/cropscout # prepared models and engines; default ~/.cache/cropscout
simulated: false                  # mark every record as simulated

board:                            # docs/jetson.md
  hot_c: 90                       # shed work from here; pause a survey 7 degrees above
  thermal_dir: /sys/class/thermal
  set_clock: false                # move the system's clock forward to the aircraft's GPS time

link:
  address: udpin:127.0.0.1:14551  # or udpout:HOST:PORT, tcp:HOST:PORT, /dev/ttyUSB0,57600
  system_id: 250                  # never that of the pilot's own ground station
  # vehicle_id: 1                 # needed when several aircraft share the link
  # signing_key_file: signing.key # 64 hex digits, or the passphrase

flight:                           # docs/safety.md
  listen_only: false              # true: never send a flight command
  policy: dqn                     # or greedy, grid_then_greedy, rows, grid, random
  # max_stops: 60                 # end a survey after this many stops
  retakes: 2                      # further photos when one is lost, corrupt or blurred
  stop_floor_m: 5                 # least height above the canopy at a stop
  transit_floor_m: 10             # and between stops
  ceiling_m: 60                   # above the launch point
  max_range_m: 500                # from the launch point
  edge_margin_m: 3                # from the field's edge, its holes and the fence
  obstacle_buffer_m: 15           # from wires, pivots and trees
  max_gps_error_m: 3              # the worst accuracy that the GPS may report
  reserve_percent: 25             # battery left on getting home
  endurance_min: 20               # assumed until consumption has been measured
  speed_m_s: 5                    # assumed for the way home, unless a slower one is measured

camera:                           # docs/cameras.md
  source: auto                    # or stills, siyi, gremsy, folder, transmission, video
  # host: 192.168.144.25          # the only host that pictures come from; default: its heartbeats'
  # http_port: 82                 # of the siyi or gremsy file server
  # folder: /media/camera         # where photos arrive
  file_pattern: "*"               # which names count there, or on a maker's file server
  # video_url: rtsp://192.168.144.25:8554/main.264
  video_codec: h264               # of an RTP stream; or h265
  video_latency_s: 0.3            # from exposure to the station
  video_interval_s: 1             # between analysed frames in listen-only mode
  # zoom_percent: 100             # at each stop; by default the zoom is left alone
  # zoom_factor: 10               # the zoom at zoom_percent, if the camera does not report it
  autofocus: true                 # at each stop
  capture_timeout_s: 10
  download_timeout_s: 60
  max_file_mb: 64

geotag:                           # docs/geotagging.md
  mount: gimbal                   # or servo (ArduPilot's servo mount), fixed
  fixed_pitch_deg: -90            # a fixed camera on the airframe; -90 looks down
  fixed_yaw_deg: 0
  fixed_roll_deg: 0
  shutter_lag_s: 0                # from the autopilot's trigger report to the exposure
  angle_error_deg: 1              # how well the camera's tilt is known
  # lens:                         # at its widest zoom; overrides what the camera reports
  #   width_px: 6000
  #   height_px: 4000
  #   focal_length_mm: 50         # the true one, with sensor_width_mm
  #   sensor_width_mm: 23.5
  #   # or hfov_deg: 26.4
  #   # or calibration_px: [12766, 12766, 2999.5, 1999.5]   # fx, fy, cx, cy
  #   distortion: [0, 0, 0, 0, 0] # k1, k2, p1, p2, k3

vision:                           # docs/models.md
  backend: auto                   # or tensorrt, onnxruntime
  precision: fp16                 # TensorRT's first choice; or int8, fp32 (docs/tensorrt.md)
  # calibration_photos: {maize: my-photos}   # for int8
  # bundles: {maize: my-maize}    # a bundle folder in place of the shipped one
  # backbone_dir: backbones       # the published backbone, for a station with no internet
  experimental: false             # also alert on diseases whose accuracy is unmeasured

mqtt:                             # docs/mqtt.md
  host: 127.0.0.1
  port: 1883
  # username: cropscout
  # password_file: mqtt.password  # or password: ...
  tls: false
  # ca_file: ca.pem               # default: the system's authorities
  # cert_file: station.pem        # for a broker that asks for one
  # key_file: station.key

advice:                           # docs/advice.md
  profiles: {}                    # as {maize: my-maize.yaml}, an edited copy of crops/maize.yaml
  risk_models: []                 # folders that cropscout-train risk wrote
  # recommender: recommender.onnx # in place of the shipped one

sensors: []                       # live weather from the broker; docs/weather.md
#  - topic: sensors/mast
#    fields: [north]              # default: all
#    values:
#      temperature: {key: air.temp, unit: F}
#      humidity: {key: air.rh}
#      rain_total: {key: rain_today, unit: in}
