# Each tests/FOLDER/test_NAME.c is a cmocka program, and each tests/FOLDER/test_NAME.py a pytest file. A folder with
# its own CMakeLists.txt describes itself.
find_library(CMOCKA cmocka REQUIRED)
set(HONE_PYTHON python3 CACHE STRING "A Python with pytest and PyTorch")
set(HONE_SYCL "" CACHE PATH "A prefix with Intel's SYCL compiler and its OpenCL run time for the CPU")

# Tests neither read nor fill the user's own cache and settings. They run side by side, so OpenMP must not spin.
set(test_environment OMP_WAIT_POLICY=passive OMP_PROC_BIND=false
    XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache XDG_CONFIG_HOME=${PROJECT_BINARY_DIR}/no-settings
    XDG_DATA_HOME=${PROJECT_BINARY_DIR}/data
    HONE_BUILD=${PROJECT_BINARY_DIR} HONE_SOURCE=${PROJECT_SOURCE_DIR} HONE_TEST_SYCL=${HONE_SYCL}
    LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.txt:print_suppressions=0)
# In a strict build, a test fails where the machine lacks what it needs, unless that is listed here. A container may
# forbid the first four, and tests/requirements.txt leaves out the last.
if(HONE_STRICT)
    list(APPEND test_environment HONE_TEST_MAY_LACK=perf,setuid,Landlock,seccomp,transformers)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC hone_core ${CMOCKA})

function(hone_test_program name)
    add_executable(${name} ${ARGN})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests BUILD_RPATH "$ORIGIN")
    target_link_libraries(${name} PRIVATE test_support)
endfunction()

# PoCL takes seconds to compile each kernel, so only `make test FULL=1` runs these on it.
set(long_on_pocl "gallery|mutants|rows|gpu_schedules|gpu_products|gpu_fused_products|stages|scans|columns|any_size|tensor_cores")
# Likewise these, which repeat for other cards, or on the stand-in, what shorter tests cover.
set(long_for_cuda "gpu_cards|check_gpu|gallery_on_device.cuda_stand_in")
# And all that need SYCL or HIP, whose compilers are large and slow.
set(long_for_cxx "sycl|hip|.*[.](sycl|hip_stand_in|intel_opencl)")

# The longest of the tests that every run takes.
string(JOIN | longest manual resume build training projects export fleet gpu_races pytorch windows optimize attention
       clean_code random_graphs backend suites against_pytorch translation cpu_products gallery_on_device.c.*)

# hone_test(NAME [ENVIRONMENT A=B...] COMMAND ...). Exit status 77 is a skip, and comes only from support/selection.h.
function(hone_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "" "" "ENVIRONMENT;COMMAND")
    add_test(NAME ${name} COMMAND ${test_COMMAND})
    # Tests do not take turns with one another.
    set(locks HONE_LOCKS=${PROJECT_BINARY_DIR}/locks/${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment};${locks};${test_ENVIRONMENT}"
                         SKIP_RETURN_CODE 77 TIMEOUT 1800)
    # The longest start first, so that no core idles at the end.
    if(name MATCHES "^test_(${longest})$")
        set_tests_properties(${name} PROPERTIES COST 60)
    endif()
    if(name MATCHES "^test_(${long_on_pocl})_on_device.opencl$" OR name MATCHES "^test_(${long_for_cuda}|${long_for_cxx})$"
       OR name STREQUAL test_triton_verdicts)
        set_tests_properties(${name} PROPERTIES LABELS long)
    endif()
endfunction()

# Runs a program once for each kind of device. CUDA is the stand-in driver here, and a real GPU under check-gpu.
function(hone_test_on_devices name)
    hone_test(${name}.cpu ENVIRONMENT HONE_TEST_DEVICE=cpu COMMAND ${name})
    hone_test(${name}.opencl ENVIRONMENT HONE_TEST_DEVICE=opencl COMMAND ${name})
    if(TARGET stand_in_cuda)
        hone_test(${name}.cuda_stand_in COMMAND ${name} ENVIRONMENT HONE_TEST_DEVICE=cuda HONE_CUDA_PTX=1
                  LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/stand_in:$ENV{LD_LIBRARY_PATH})
    endif()
    set_property(GLOBAL APPEND PROPERTY device_tests ${name})
endfunction()

add_subdirectory(stand_in)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/.*" "")
foreach(folder IN LISTS folders)
    if(NOT folder STREQUAL stand_in)
        add_subdirectory(${folder})
    endif()
endforeach()

# A name that ends in _on_device is run for each kind of device.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c */test_*.py)
foreach(source IN LISTS sources)
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(name ${source} NAME_WE)
    if(folder IN_LIST folders)
        continue()
    elseif(source MATCHES "py$")
        hone_test(${name} COMMAND ${HONE_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${source})
        continue()
    endif()
    hone_test_program(${name} ${source})
    if(name MATCHES "_on_device$")
        hone_test_on_devices(${name})
    else()
        hone_test(${name} COMMAND ${name})
    endif()
endforeach()

hone_test(test_gallery_on_device.opencl_memory ENVIRONMENT HONE_TEST_DEVICE=opencl COMMAND test_gallery_on_device misused_memory)

if(HONE_SYCL)
    set(intel OCL_ICD_VENDORS=${HONE_SYCL}/etc/OpenCL/vendors HONE_SYCL_CXX=${HONE_SYCL}/bin/icpx)
    hone_test(test_gallery_on_device.sycl ENVIRONMENT HONE_TEST_DEVICE=sycl ${intel} COMMAND test_gallery_on_device)
    foreach(name gallery rows gpu_products)
        hone_test(test_${name}_on_device.intel_opencl ENVIRONMENT HONE_TEST_DEVICE=opencl ${intel} COMMAND test_${name}_on_device)
    endforeach()
endif()
if(TARGET stand_in_hip)
    set(hip ${CMAKE_CURRENT_SOURCE_DIR}/stand_in/hip)
    hone_test(test_gallery_on_device.hip_stand_in COMMAND test_gallery_on_device ENVIRONMENT HONE_TEST_DEVICE=hip
              HONE_HIP_CXX=${hip}/hipcc HONE_READABLE=${hip} LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/stand_in:$ENV{LD_LIBRARY_PATH})
endif()

# Everything that needs a GPU, in one folder that another machine can run.
get_property(device_tests GLOBAL PROPERTY device_tests)
add_custom_target(check-gpu DEPENDS hone ${device_tests} VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/gpu/bundle ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/build/check-gpu)
foreach(library cuda nvml runtime cublas cupti)
    if(TARGET stand_in_${library})
        add_dependencies(check-gpu stand_in_${library})
    endif()
endforeach()
