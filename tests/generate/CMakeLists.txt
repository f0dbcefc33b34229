hone_test_program(dump_task dump_task.c)
set(against_pytorch ${HONE_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_against_pytorch.py)
hone_test(test_against_pytorch COMMAND ${against_pytorch})

foreach(kind rows scans columns stages any_size)
    hone_test_program(test_${kind}_on_device test_${kind}_on_device.c programs.c)
    hone_test_on_devices(test_${kind}_on_device)
endforeach()

foreach(name test_cpu_products test_cuda_compiles test_reference)
    hone_test_program(${name} ${name}.c programs.c)
    hone_test(${name} COMMAND ${name})
endforeach()

file(GLOB parts CONFIGURE_DEPENDS *.cmake)
foreach(part IN LISTS parts)
    include(${part})
endforeach()
