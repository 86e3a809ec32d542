"""The tables. To change them, append a migration: state folders exist at every earlier one."""

APPLICATION_ID = int.from_bytes(b"CROP", "big")

MIGRATIONS: list[tuple[str, ...]] = [
    (
        f"PRAGMA application_id = {APPLICATION_ID}",
        """CREATE TABLE fields (
            name TEXT PRIMARY KEY,
            crop TEXT NOT NULL,
            boundary BLOB NOT NULL,
            canopy_height_m REAL,
            obstacles BLOB NOT NULL,
            dem BLOB,
            agronomy TEXT NOT NULL DEFAULT '{}'
        )""",
        """CREATE TABLE weather (
            field TEXT NOT NULL REFERENCES fields ON DELETE CASCADE,
            hour INTEGER NOT NULL,
            forecast INTEGER NOT NULL,
            from_minute REAL NOT NULL,
            to_minute REAL NOT NULL,
            temperature_c REAL,
            humidity_pct REAL,
            rain_mm REAL,
            wind_m_s REAL,
            leaf_wetness REAL,
            soil_ph REAL,
            light_w_m2 REAL,
            PRIMARY KEY (field, hour, forecast)
        ) WITHOUT ROWID""",
        """CREATE TABLE weather_files (
            field TEXT NOT NULL REFERENCES fields ON DELETE CASCADE,
            sha256 TEXT NOT NULL,
            imported_s REAL NOT NULL,
            PRIMARY KEY (field, sha256)
        )""",
        """CREATE TABLE sensor_hours (
            field TEXT NOT NULL REFERENCES fields ON DELETE CASCADE,
            hour INTEGER NOT NULL,
            quantity TEXT NOT NULL,
            total REAL NOT NULL,
            readings INTEGER NOT NULL,
            PRIMARY KEY (field, hour, quantity)
        ) WITHOUT ROWID""",
        """CREATE TABLE scenes (
            field TEXT NOT NULL REFERENCES fields ON DELETE CASCADE,
            day TEXT NOT NULL,
            sensor TEXT NOT NULL,
            pixel_m REAL NOT NULL,
            clear_share REAL,
            pixels BLOB NOT NULL,
            PRIMARY KEY (field, day, sensor)
        )""",
        """CREATE TABLE surveys (
            id INTEGER PRIMARY KEY,
            field TEXT NOT NULL REFERENCES fields,
            options TEXT NOT NULL,
            started_at TEXT NOT NULL,
            finished_at TEXT
        )""",
        """CREATE TABLE stops (
            id INTEGER PRIMARY KEY,
            survey_id INTEGER NOT NULL REFERENCES surveys,
            lat REAL NOT NULL,
            lon REAL NOT NULL,
            verdict TEXT NOT NULL,
            UNIQUE (survey_id, lat, lon)
        )""",
        """CREATE TABLE frames (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            key TEXT UNIQUE,
            field TEXT,
            survey_id INTEGER REFERENCES surveys,
            verdict TEXT NOT NULL,
            photo TEXT,
            observation TEXT NOT NULL
        )""",
        "CREATE INDEX frames_of_field ON frames (field)",
        "CREATE INDEX frames_of_survey ON frames (survey_id)",
        """CREATE TABLE hotspots (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            field TEXT,
            crop TEXT NOT NULL,
            disease TEXT NOT NULL,
            found_on_foot TEXT,
            simulated INTEGER NOT NULL,
            unplaced_day TEXT,
            joined_to TEXT,
            hotspot TEXT NOT NULL
        )""",
        "CREATE INDEX hotspots_of_field ON hotspots (field, unplaced_day)",
        """CREATE TABLE spots (
            id INTEGER PRIMARY KEY,
            hotspot_id TEXT NOT NULL REFERENCES hotspots (id) DEFERRABLE INITIALLY DEFERRED,
            lat REAL NOT NULL,
            lon REAL NOT NULL,
            error_m REAL,
            area_m2 REAL NOT NULL,
            x_m REAL NOT NULL,
            y_m REAL NOT NULL,
            z_m REAL NOT NULL,
            UNIQUE (hotspot_id, lat, lon)
        )""",
        "CREATE VIRTUAL TABLE spot_index USING rtree (id, x0, x1, y0, y1, z0, z1)",
        """CREATE TABLE alerts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            hotspot_id TEXT NOT NULL REFERENCES hotspots (id),
            frame_id INTEGER NOT NULL REFERENCES frames,
            payload TEXT NOT NULL,
            sent INTEGER NOT NULL DEFAULT 0
        )""",
        "CREATE INDEX unsent ON alerts (id) WHERE NOT sent",
        "CREATE INDEX unsent_of_hotspot ON alerts (hotspot_id) WHERE NOT sent",
    ),
]
