# Every target sets up what it needs. docs/development.md describes them.

PYTHON ?= python3
# A folder of <package>/{msg,srv,action} for control_msgs, moveit_msgs and the others that PyPI lacks.
INTERFACES ?= ../shared/ros/interfaces

DEFINITIONS := $(wildcard $(INTERFACES)/*/*/*)
# Unless MAKEFLAGS has a number of jobs, colcon gives Ninja a load limit, and a busy machine builds on one core.
COLCON_BUILD = . .venv/bin/activate && AMENT_PREFIX_PATH="$$VIRTUAL_ENV" CMAKE_PREFIX_PATH="$$VIRTUAL_ENV" \
	MAKEFLAGS=-j$$(nproc) colcon build --merge-install --cmake-args -GNinja -DBUILD_TESTING=OFF

# What a sourced ROS installation leaves in these would mix with the ROS wheels.
unexport PYTHONPATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH
# The tests start about a hundred processes, which must not each compile what they import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo view test docs lint colcon kernels ubuntu clean

demo: .venv/planning.stamp
	mkdir -p build/demo
	.venv/bin/stride plan examples/shelf/scene.yaml examples/shelf/request.yaml \
		--out build/demo/trajectory.json --plot build/demo/plan.png

view: .venv/planning.stamp
	.venv/bin/stride view $(ARGS)

# The checkout goes ahead of colcon's copy of it, so that all processes share one set of compiled kernels.
# ROS tests mostly wait, so three workers suit two cores, as long as PyTorch and BLAS start no threads of their own.
test: colcon kernels ubuntu
	. install/local_setup.sh && PYTHONPATH="$$PWD:$$PYTHONPATH" STRIDE_REQUIRE_ROS=1 OMP_NUM_THREADS=1 \
		.venv/bin/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

# The reference imports the nodes' settings, and so their interfaces.
docs: colcon
	. install/local_setup.sh && PYTHONPATH="$$PWD:$$PYTHONPATH" .venv/bin/mkdocs build

kernels: .venv/test.stamp
	.venv/bin/python test/scripts/compile_kernels.py

lint: .venv/test.stamp
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# colcon looks no further down than a package.xml, so it never enters .venv/ and must be told of the interfaces.
colcon: .venv/test.stamp $(if $(DEFINITIONS),install/interfaces.stamp)
	$(COLCON_BUILD) --base-paths . stride_interfaces

install/interfaces.stamp: $(DEFINITIONS) $(wildcard test/interfaces/*) | .venv/test.stamp
	test/interfaces/lay_out $(INTERFACES) build/definitions
	$(COLCON_BUILD) --base-paths build/definitions/*
	touch $@

# What test/installing/ needs to follow the install commands offline, over stand-ins for Ubuntu's libraries.
ubuntu: build/ubuntu/stamp

build/ubuntu/stamp: requirements/planning.txt requirements/colcon.txt $(wildcard test/installing/*.txt) | .venv/test.stamp
	rm -rf $(@D)
	.venv/bin/pip wheel --quiet --wheel-dir $(@D)/wheels --requirement requirements/colcon.txt \
		--requirement test/installing/jammy_venv.txt
	.venv/bin/pip wheel --quiet --wheel-dir $(@D)/wheels "setuptools>=64"
	.venv/bin/pip install --quiet --no-compile --no-warn-conflicts --target $(@D)/pinocchio \
		--requirement test/installing/ros_packages.txt
	.venv/bin/pip install --quiet --no-compile --no-deps --target $(@D)/apt \
		--requirement test/installing/apt_packages.txt
	touch $@

clean:
	rm -rf build install log

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/planning.stamp: setup.py package.xml requirements/planning.txt | .venv/pyvenv.cfg
	.venv/bin/python -m pip install --editable .
	touch $@

# The ROS wheels' CMake files name the include folders of the machine that built them.
.venv/test.stamp: .venv/planning.stamp $(wildcard requirements/*.txt)
	.venv/bin/python -m pip install --no-compile --requirement requirements/test.txt
	python=$$(.venv/bin/python -c "import sysconfig; print(sysconfig.get_path('include'))") && \
	numpy=$$(.venv/bin/python -c "import numpy; print(numpy.get_include())") && \
	sed -i -E -e "s#/opt/python/[^;\"]*/include/python3\.[0-9]+#$$python#" \
		-e "s#/opt/python/[^;\"]*/numpy/_core/include#$$numpy#" .venv/share/*/cmake/*generator_pyExport.cmake
	touch $@
