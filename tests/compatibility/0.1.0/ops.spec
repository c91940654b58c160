op hint(x: i8) -> i8 { return readfirstlane(x) }
