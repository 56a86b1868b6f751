include(GNUInstallDirs)
include_directories(. include)

# simd: for each instruction set, one object with every kernel and one with those that score.
function(add_kernels target)
  if(NEARMEAN_SANITIZED_SIMD AND target STREQUAL "avx512" AND NOT target STREQUAL NEARMEAN_SANITIZED_SIMD)
    return()
  endif()
  foreach(kind all scoring)
    set(name nearmean_${target}_${kind})
    add_library(${name} OBJECT EXCLUDE_FROM_ALL simd/kernels.cpp)
    target_compile_definitions(${name} PRIVATE NEARMEAN_TARGET=${target})
    target_compile_options(${name} PRIVATE ${ARGN})
    # -O3 only makes the kernels larger. A short loop across two cache lines takes half as long again.
    if(NOT MSVC)
      target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O2 -fno-tree-vectorize -falign-loops=32>)
    endif()
    # At -O1, sanitized kernels are too slow to test. Marking each inlined scope triples their build time.
    if(target STREQUAL NEARMEAN_SANITIZED_SIMD)
      target_compile_options(${name} PRIVATE -O2 -fno-tree-vectorize -fno-sanitize-address-use-after-scope)
    elseif(NEARMEAN_SANITIZED_SIMD)
      target_compile_options(${name} PRIVATE -fno-sanitize=all)
    endif()
    set(${kind}_objects ${${kind}_objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
  endforeach()
  target_compile_definitions(nearmean_${target}_scoring PRIVATE NEARMEAN_SCORING_ONLY)
  set(targets ${targets} NEARMEAN_HAS_${target} PARENT_SCOPE)
endfunction()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" NEARMEAN_X86_64)
check_cxx_symbol_exists(__aarch64__ "" NEARMEAN_AARCH64)
if(NEARMEAN_PORTABLE_BYTES)
  add_kernels(baseline -DNEARMEAN_PORTABLE_BYTES=${NEARMEAN_PORTABLE_BYTES})
elseif(NEARMEAN_AARCH64)
  add_kernels(baseline -DNEARMEAN_PORTABLE_BYTES=16)
  add_kernels(neon)
else()
  add_kernels(baseline)
  if(NEARMEAN_X86_64)
    set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
    add_kernels(avx2 ${avx2})
    add_kernels(avx512 ${avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mavx512vnni)
    if(NOT MSVC) # few processors need these, and the C library must stay small
      target_compile_options(nearmean_baseline_scoring PRIVATE $<$<CONFIG:Release>:-Os>)
    endif()
  endif()
endif()

# score: needs neither threads of its own nor Python.
add_library(nearmean_scoring OBJECT
  simd/dispatch.cpp simd/set_lanes.cpp
  score/bad_row.cpp score/boxes.cpp score/bytes.cpp score/direction_screen.cpp score/frame.cpp
  score/kernel_scorer.cpp score/layout.cpp score/model.cpp score/model_file.cpp score/narrow_bytes.cpp
  score/payoff.cpp score/screen.cpp score/source.cpp score/sparse_rows.cpp score/sparse_screen.cpp
  score/stretches.cpp score/vocabulary.cpp score/words.cpp)
target_compile_definitions(nearmean_scoring PRIVATE ${targets})
if(NOT MSVC) # keeps the C library small
  set_source_files_properties(score/boxes.cpp score/frame.cpp score/model.cpp
    score/direction_screen.cpp score/narrow_bytes.cpp score/screen.cpp score/vocabulary.cpp
    PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
  set_source_files_properties(score/bad_row.cpp score/model_file.cpp
    PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
endif()
list(APPEND all_objects $<TARGET_OBJECTS:nearmean_scoring>)
list(APPEND scoring_objects $<TARGET_OBJECTS:nearmean_scoring>)

set(NEARMEAN_SCORING_OBJECTS ${scoring_objects} PARENT_SCOPE)

function(export_library target name)
  add_library(nearmean::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  if(NOT SKBUILD)
    install(TARGETS ${target} EXPORT nearmean)
  endif()
endfunction()

if(NEARMEAN_FIT)
  add_library(nearmean_team OBJECT runtime/team.cpp) # the only file that is compiled for OpenMP
  add_library(nearmean_core STATIC ${all_objects} $<TARGET_OBJECTS:nearmean_team>
    runtime/cpu_limit.cpp
    batch/code_matrix.cpp batch/columns.cpp batch/directions.cpp batch/distances.cpp
    batch/few_mismatches.cpp batch/levels.cpp batch/matrix.cpp batch/predict.cpp batch/sketch.cpp
    batch/sparse_order.cpp
    fit/assigner.cpp fit/bounds.cpp fit/coverage.cpp fit/dataset.cpp fit/distinct.cpp fit/effort.cpp
    fit/elimination.cpp fit/fit.cpp fit/grouping.cpp fit/hartigan.cpp fit/isodata.cpp
    fit/kernel_fit.cpp fit/kernel_sums.cpp fit/lloyd.cpp fit/mean_table.cpp fit/means.cpp
    fit/medians.cpp fit/merges.cpp fit/minibatch.cpp fit/modes.cpp fit/narrow_rows.cpp
    fit/partition.cpp fit/refine.cpp fit/row_cache.cpp fit/row_costs.cpp fit/run.cpp
    fit/running_means.cpp fit/sample.cpp fit/seeding.cpp fit/sparse_candidates.cpp
    fit/sparse_means.cpp fit/sparse_moves.cpp fit/sparse_search.cpp fit/stream.cpp
    fit/stream_start.cpp fit/swaps.cpp fit/table_scorer.cpp fit/trials.cpp
    validity/additive_silhouette.cpp validity/center_indices.cpp validity/mirrored_silhouette.cpp
    validity/pairwise_silhouette.cpp validity/silhouette.cpp validity/sorted_rows.cpp)
  # Most of a file's compile time goes to the templates that it shares with the others.
  set_target_properties(nearmean_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 19)
  target_compile_features(nearmean_core PUBLIC cxx_std_17)
  target_link_libraries(nearmean_core PRIVATE Threads::Threads)
  # Two copies of libomp in one process crash on macOS and Windows, and other wheels bring one.
  if(NEARMEAN_OPENMP AND NOT APPLE AND NOT WIN32)
    find_package(OpenMP COMPONENTS CXX)
  endif()
  if(OpenMP_CXX_FOUND)
    target_link_libraries(nearmean_team PRIVATE OpenMP::OpenMP_CXX)
    target_link_libraries(nearmean_core INTERFACE $<LINK_ONLY:OpenMP::OpenMP_CXX>)
  endif()
  export_library(nearmean_core core)
endif()

if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core NO_EXTRAS
    bindings/columns.cpp bindings/convert.cpp bindings/fit.cpp bindings/graph.cpp bindings/model.cpp
    bindings/module.cpp bindings/predict_one.cpp bindings/space.cpp bindings/validity.cpp)
  target_link_libraries(_core PRIVATE nearmean_core)
  # Compiling pybind11 again for each file takes minutes. The quickest call keeps its own unit, in
  # which the compiler inlines freely.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_source_files_properties(bindings/predict_one.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_definitions(_core PRIVATE NEARMEAN_VERSION="${PROJECT_VERSION}"
    NEARMEAN_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  install(TARGETS _core DESTINATION nearmean)
  return()
endif()

add_library(nearmean_score SHARED ${scoring_objects} score/c_api.cpp)
set_target_properties(nearmean_score PROPERTIES
  OUTPUT_NAME nearmean VERSION ${PROJECT_VERSION} SOVERSION 0 DEFINE_SYMBOL NEARMEAN_EXPORTS)
target_link_libraries(nearmean_score PRIVATE Threads::Threads)
if(NOT APPLE AND NOT WIN32)
  target_link_options(nearmean_score PRIVATE -Wl,--gc-sections)
endif()
export_library(nearmean_score score)

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nearmean)
configure_file(nearmeanConfig.cmake.in nearmeanConfig.cmake @ONLY)
write_basic_package_version_file(nearmeanConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT nearmean NAMESPACE nearmean:: FILE nearmeanTargets.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/nearmeanConfig.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/nearmeanConfigVersion.cmake DESTINATION ${package_dir})
