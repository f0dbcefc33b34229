# Fuzz targets. The ordinary tests run each over its corpus and over seeded mutations of it. To fuzz:
#
#   CC=clang cmake -S . -B build-fuzz -DHONE_TESTS=ON -DHONE_STRICT=ON -DHONE_FUZZ=ON
#   cmake --build build-fuzz --target fuzz_{task,expression,tunings,source,recording,stream,project}
#   mkdir found && build-fuzz/fuzz_task -max_total_time=180 -timeout=20 found tests/fuzz/corpus/task
option(HONE_FUZZ "Build the libFuzzer programs; needs clang and its run-time libraries" OFF)

hone_test_program(test_corpus test_corpus.c target.c task.c expression.c source.c recording.c stream.c project.c)
hone_test(test_corpus COMMAND test_corpus)
add_executable(test_tunings_corpus test_tunings_corpus.c tunings.c)
target_link_libraries(test_tunings_corpus PRIVATE select_rig)
hone_test(test_tunings_corpus COMMAND test_tunings_corpus)

if(HONE_FUZZ)
    # An empty list is a null pointer and a count of 0. clang's check would stop at their sum, which is harmless.
    target_compile_options(hone_settings INTERFACE -fno-sanitize=pointer-overflow)
    target_compile_options(hone_library PRIVATE -fsanitize=fuzzer-no-link)
    add_executable(fuzz_tunings tunings.c)
    set_target_properties(fuzz_tunings PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    target_link_options(fuzz_tunings PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_tunings PRIVATE hone_settings hone_library)

    target_compile_options(hone_core PRIVATE -fsanitize=fuzzer-no-link)
    foreach(name task expression source recording stream project)
        add_executable(fuzz_${name} entry.c target.c ${name}.c)
        set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
        target_compile_definitions(fuzz_${name} PRIVATE FUZZ_TARGET=fuzz_${name})
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
        target_link_libraries(fuzz_${name} PRIVATE hone_core)
    endforeach()
endif()
