"""Jobs on a timetable: builds, a weekly catch-up, and re-checks of recent sessions."""
