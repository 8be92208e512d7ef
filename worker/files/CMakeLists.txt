talweg_library(worker_files
  SOURCES answers.cc data_root.cc file_sections.cc inquiries.cc listing.cc own_files.cc
          stamped_file.cc unpacked_copies.cc
  PUBLIC talweg_data talweg_link)
