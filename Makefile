PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# libgl1 and libglib2.0-0 are for the desktop OpenCV that orthority, a test peer, brings.
TEST_PACKAGES := mosquitto systemd libgl1 libglib2.0-0 \
  python3-gi gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-good gstreamer1.0-plugins-bad gstreamer1.0-tools

.PHONY: demo test lint test-packages

demo: $(VENV)/.station
	$(BIN)/cropscout demo --picture cropscout-demo.png

test: test-packages lint
	$(BIN)/pytest

lint: $(VENV)/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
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
