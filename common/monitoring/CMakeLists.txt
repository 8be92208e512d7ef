talweg_library(monitoring
  SOURCES metric_list.cc metrics_port.cc monitoring_flags.cc
  PUBLIC talweg_rpc prometheus-cpp::core spdlog::spdlog
  PRIVATE CLI11::CLI11 PkgConfig::httplib)
