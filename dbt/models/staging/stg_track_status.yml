models:
  - name: stg_track_status
    description: >
      One row a period of unchanged track status. A session's periods touch and never overlap.
      `fct_track_status` describes the columns.

unit_tests:
  - name: each_neutralisation_ends_by_its_own_rule
    description: >
      A virtual safety car turns into a real one, that into a red flag, and the race ends behind
      another.
    model: stg_track_status
    given:
      - input: ref('stg_sessions')
        format: csv
        rows: |
          session_key,scheduled_end_at
          1,2030-05-05 14:00:00
      - input: ref('stg_session_status')
        format: csv
        rows: |
          session_key,occurred_at,status
          1,2030-05-05 12:20:00,suspended
          1,2030-05-05 12:50:00,resumed
          1,2030-05-05 13:30:00,finished
      - input: ref('stg_race_control')
        format: csv
        rows: |
          session_key,sent_at,signal
          1,2030-05-05 12:00:00,vsc
          1,2030-05-05 12:02:00,vsc_ending
          1,2030-05-05 12:02:15,track_clear
          1,2030-05-05 12:10:00,vsc
          1,2030-05-05 12:11:00,safety_car
          1,2030-05-05 12:40:00,track_clear
          1,2030-05-05 13:25:00,safety_car
          1,2030-05-05 13:30:00,finished
    expect:
      format: csv
      rows: |
        started_at,ended_at,status_label
        2030-05-05 12:00:00,2030-05-05 12:02:00,vsc
        2030-05-05 12:02:00,2030-05-05 12:02:15,vsc_ending
        2030-05-05 12:02:15,2030-05-05 12:10:00,all_clear
        2030-05-05 12:10:00,2030-05-05 12:11:00,vsc
        2030-05-05 12:11:00,2030-05-05 12:20:00,safety_car
        2030-05-05 12:20:00,2030-05-05 12:50:00,red_flag
        2030-05-05 12:50:00,2030-05-05 13:25:00,all_clear
        2030-05-05 13:25:00,2030-05-05 13:30:00,safety_car
        2030-05-05 13:30:00,2030-05-05 14:00:00,all_clear

  - name: a_lost_clear_does_not_neutralise_the_rest_of_the_race
    description: The last period stays open, because this session has not finished.
    model: stg_track_status
    given:
      - input: ref('stg_sessions')
        rows: []
      - input: ref('stg_session_status')
        rows: []
      - input: ref('stg_race_control')
        format: csv
        rows: |
          session_key,sent_at,signal
          1,2030-05-05 12:00:00,safety_car
          1,2030-05-05 12:05:00,safety_car_ending
          1,2030-05-05 12:40:00,vsc
    expect:
      format: csv
      rows: |
        started_at,ended_at,status_label
        2030-05-05 12:00:00,2030-05-05 12:07:00,safety_car
        2030-05-05 12:07:00,2030-05-05 12:40:00,all_clear
        2030-05-05 12:40:00,,vsc

  - name: yellow_lasts_until_every_sector_is_clear
    description: A yellow that is never cleared lapses.
    model: stg_track_status
    given:
      - input: ref('stg_sessions')
        rows: []
      - input: ref('stg_session_status')
        rows: []
      - input: ref('stg_race_control')
        format: csv
        rows: |
          session_key,sent_at,signal,track_sector
          1,2030-05-05 12:00:00,sector_yellow,3
          1,2030-05-05 12:01:00,sector_yellow,4
          1,2030-05-05 12:02:00,sector_clear,3
          1,2030-05-05 12:03:00,sector_clear,4
          1,2030-05-05 12:10:00,sector_yellow,7
          1,2030-05-05 12:50:00,unknown,
    expect:
      format: csv
      rows: |
        started_at,status_label
        2030-05-05 12:00:00,yellow
        2030-05-05 12:03:00,all_clear
        2030-05-05 12:10:00,yellow
        2030-05-05 12:12:00,all_clear
        2030-05-05 12:50:00,unknown
