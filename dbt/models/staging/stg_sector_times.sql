select
    laps.session_key,
    laps.driver_number,
    laps.lap_number,
    sectors.sector,
    case sectors.sector
        when 1 then laps.sector_1_s when 2 then laps.sector_2_s else laps.sector_3_s
    end as sector_time_s,
    case sectors.sector
        when 1 then laps.intermediate_1_kph when 2 then laps.intermediate_2_kph
    end as end_speed_kph
from {{ ref('base_laps') }} as laps
cross join (select cast(1 as int64) as sector union all select 2 union all select 3) as sectors
