# Included by ./dev after project(). Lets a checkout in another folder hit the same cache.

foreach(language C CXX)
  set(CMAKE_${language}_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    CCACHE_PCH_EXTSUM=true ccache)
endforeach()

# A precompiled header records its folder, so each checkout builds its own, and ccache hashes the
# .sum file in its place. The header's text is passed too, so that ccache sees what went into it.
# CMake would pass that by an absolute path, which ccache does not rewrite in this option.
set(hc_pch_text CMakeFiles/hc_precompiled.dir/cmake_pch.hxx)
file(WRITE ${PROJECT_BINARY_DIR}/${hc_pch_text}.pch.sum "hc\n")
set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH
  -Xclang -include-pch -Xclang <PCH_FILE> -Xclang -include -Xclang ${hc_pch_text})
