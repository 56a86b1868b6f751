cmake_minimum_required(VERSION 3.18)
project(fit_rows LANGUAGES CXX)

find_package(nearmean REQUIRED)
add_executable(fit_rows fit_rows.cpp)
target_link_libraries(fit_rows PRIVATE nearmean::core)
