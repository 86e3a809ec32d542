PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# libgl1 and libglib2.0-0 are for the desktop OpenCV that orthority, a test peer, brings.
TEST_PACKAGES := mosquitto systemd gcc libc6-dev libgl1 libglib2.0-0 \
  python3-gi gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-good gstreamer1.0-plugins-bad gstreamer1.0-tools

# Many tests wait on real time, so two processes share the work even on two cores.
WORKERS ?= 2
JETPACK ?= 6

.PHONY: demo test lint pytest test-packages jetson-pack

demo: $(VENV)/.station
	$(BIN)/cropscout demo --picture cropscout-demo.png

test:
	$(MAKE) --jobs=2 lint pytest

# With a thread each, the workers' libraries do not spin while waiting for each other's cores.
pytest: test-packages $(VENV)/.tests
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=$(WORKERS) --dist=worksteal

jetson-pack: $(VENV)/.station
	$(BIN)/pip install --quiet uv
	PYTHON=$(abspath $(BIN))/python deploy/jetson/pack.sh $(JETPACK) dist/cropscout-jetpack$(JETPACK)

lint: $(VENV)/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/shellcheck .ci/run deploy/jetson/*.sh
	nice $(BIN)/mypy
	$(BIN)/lint-imports

test-packages:
	@apt-get install --simulate --no-upgrade $(TEST_PACKAGES) >/dev/null 2>&1 \
	  && ! apt-get install --simulate --no-upgrade $(TEST_PACKAGES) | grep -q '^Inst' \
	  || { $(SUDO) apt-get update -qq \
	    && $(SUDO) env DEBIAN_FRONTEND=noninteractive \
	      apt-get install -qq --no-upgrade --no-install-recommends $(TEST_PACKAGES); }

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.station: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.tests: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[export,test]'
	touch $@
