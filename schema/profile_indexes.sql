-- Made once all profiles are stored.
CREATE INDEX $run_profiles_by_symbol ON $run_profiles (symbol, time);
CREATE INDEX $run_profiles_by_text ON $run_profiles (time);
CREATE INDEX $run_profiles_by_time ON $run_profiles (time_ns);
