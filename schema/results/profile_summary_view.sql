SELECT symbol, time, time_ns, ticks, volume, low, high, point_of_control, value_area_low,
       value_area_high, step
FROM $run_profiles
