# A project that uses an installed Rackcast. install.sh builds it.
cmake_minimum_required(VERSION 3.22)
project(step_time CXX)

find_package(rackcast 0.1 REQUIRED)
add_executable(step_time step_time.cpp)
target_link_libraries(step_time PRIVATE rackcast::rackcast)
