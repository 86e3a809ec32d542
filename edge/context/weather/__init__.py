"""Weather files and sensors, as hours in UTC and metric units."""
