# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX -DCMAKE_BUILD_TYPE=Release && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(transpose LANGUAGES C)

find_package(hone 0.1 REQUIRED)
add_executable(transpose transpose.c)
target_link_libraries(transpose PRIVATE hone::hone)
