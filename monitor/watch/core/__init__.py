"""Messages and time in, notifications out, with no clock, file, socket or thread.

payloads ─▶ plant (a link and its columns) ─▶ notices ─▶ an outbox for each recipient ─▶ letters
"""
