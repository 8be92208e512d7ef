talweg_program(round_trips SOURCES round_trips.cc LINK talweg_access)
talweg_program(bare_read SOURCES bare_read.cc LINK talweg_base)
talweg_program(bare_parse SOURCES bare_parse.cc LINK talweg_base FastFloat::fast_float)
talweg_hot_sources(bare_read.cc bare_parse.cc)
