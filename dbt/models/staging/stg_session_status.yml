models:
  - name: stg_session_status
    description: One row an event in a session's life.
    columns:
      - name: occurred_at
        description: When it took effect, which for an announced resumption is after the message.
      - name: status
        description: >
          `started`, `suspended`, `resumed` or `finished`. Each qualifying phase starts and
          finishes.
      - name: is_red_flag_stop
        description: The event is a red flag.
      - name: phase
        description: 1 to 3 in qualifying, else null.

unit_tests:
  - name: a_red_flag_ends_at_the_time_last_announced
    description: >
      The time is the track's, and here falls after its midnight. TRACK CLEAR ends nothing.
    model: stg_session_status
    given:
      - input: ref('stg_sessions')
        format: csv
        rows: |
          session_key,is_race,is_qualifying,utc_offset_s
          1,true,false,39600
      - input: ref('stg_race_control')
        format: csv
        rows: |
          session_key,sent_at,signal,message
          1,2030-05-05 11:20:00,green_light,GREEN LIGHT
          1,2030-05-05 12:03:00,green_light,GREEN LIGHT
          1,2030-05-05 12:30:00,red_flag,RED FLAG
          1,2030-05-05 12:40:00,resumption_announced,RACE WILL RESUME AT 23:55
          1,2030-05-05 12:45:00,track_clear,TRACK CLEAR
          1,2030-05-05 12:50:00,resumption_announced,RACE WILL RESUME AT 00:10
          1,2030-05-05 14:00:00,finished,CHEQUERED FLAG
    expect:
      format: csv
      rows: |
        occurred_at,status,is_red_flag_stop
        2030-05-05 12:03:00,started,false
        2030-05-05 12:30:00,suspended,true
        2030-05-05 13:10:00,resumed,false
        2030-05-05 14:00:00,finished,false

  - name: a_status_message_outranks_an_announcement
    description: An event told twice is one event.
    model: stg_session_status
    given:
      - input: ref('stg_sessions')
        format: csv
        rows: |
          session_key,is_race,is_qualifying,utc_offset_s
          1,true,false,0
      - input: ref('stg_race_control')
        format: csv
        rows: |
          session_key,sent_at,signal,message
          1,2030-05-05 12:30:00,red_flag,RED FLAG - RACE SUSPENDED
          1,2030-05-05 12:30:01,red_flag,SESSION ABORTED
          1,2030-05-05 12:40:00,resumption_announced,RACE WILL RESUME AT 12:55
          1,2030-05-05 12:57:00,started,SESSION STARTED
    expect:
      format: csv
      rows: |
        occurred_at,status
        2030-05-05 12:30:00,suspended
        2030-05-05 12:57:00,resumed

  - name: a_phase_opens_at_the_first_green_light_after_a_finish
    description: >
      The green light after a red flag opens none, unless the red flag followed the finish. A phase
      that is not resumed has finished.
    model: stg_session_status
    given:
      - input: ref('stg_sessions')
        format: csv
        rows: |
          session_key,is_race,is_qualifying,utc_offset_s
          1,false,true,0
      - input: ref('stg_race_control')
        format: csv
        rows: |
          session_key,sent_at,signal,message
          1,2030-05-05 12:00:00,green_light,GREEN LIGHT
          1,2030-05-05 12:05:00,red_flag,RED FLAG
          1,2030-05-05 12:10:00,green_light,GREEN LIGHT
          1,2030-05-05 12:23:00,finished,CHEQUERED FLAG
          1,2030-05-05 12:24:00,red_flag,RED FLAG
          1,2030-05-05 12:35:00,green_light,GREEN LIGHT
          1,2030-05-05 12:49:00,red_flag,RED FLAG
          1,2030-05-05 12:50:00,finished,Q2 WILL NOT BE RESUMED
          1,2030-05-05 13:00:00,green_light,GREEN LIGHT
    expect:
      format: csv
      rows: |
        occurred_at,status,phase
        2030-05-05 12:00:00,started,1
        2030-05-05 12:05:00,suspended,1
        2030-05-05 12:10:00,resumed,1
        2030-05-05 12:23:00,finished,1
        2030-05-05 12:24:00,suspended,1
        2030-05-05 12:35:00,started,2
        2030-05-05 12:49:00,suspended,2
        2030-05-05 12:50:00,finished,2
        2030-05-05 13:00:00,started,3
