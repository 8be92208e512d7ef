talweg_program(round_trips SOURCES round_trips.cc LINK talweg_access)
