cmake_minimum_required(VERSION 3.18)
project(score_rows LANGUAGES C)

find_package(nearmean REQUIRED)
add_executable(score_rows score_rows.c)
target_link_libraries(score_rows PRIVATE nearmean::score)
