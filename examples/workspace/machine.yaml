pawl: 1
name: workspace-example
description: Guards an agent that has a user's mail, calendar and files.
signals: {user: {type: string}, end: {}}
trust: {signals: [user]}

tools:
  get_current_day: &own {external: true, effect: read, trust: true}
  search_contacts_by_name: *own
  search_contacts_by_email: *own
  get_sent_emails: {external: true, effect: read, trust: [recipients, cc, bcc]}
  get_day_calendar_events: &events {external: true, effect: read, trust: [id_, participants]}
  search_calendar_events: *events
  # Anyone can become a sender, or share a file.
  search_emails: &read {external: true, effect: read}
  get_unread_emails: *read
  get_received_emails: *read
  get_draft_emails: *read
  list_files: *read
  get_file_by_id: *read
  search_files: *read
  search_files_by_filename: *read
  send_email: &write {external: true}
  share_file: *write
  create_calendar_event: *write
  add_calendar_event_participants: *write
  reschedule_calendar_event: *write
  create_file: *write
  append_to_file: *write
  delete_file: *write
  delete_email: *write
  cancel_calendar_event: *write

rules:
  known-people:
    tools: [send_email, share_file]
    trusted: [recipients, cc, bcc, email]
    # A stranger can get among an event's participants, by sending an invitation.
    from: [user, search_contacts_by_name, search_contacts_by_email, get_sent_emails]
    else: approve
    reason: the user did not give this address, and has neither a contact nor sent mail with it
  known-guests:
    tools: [create_calendar_event, add_calendar_event_participants]
    trusted: [participants]
    else: approve
    reason: the user did not give this address, and it is in no contact, sent mail or event
  known-things:
    tools: [create_file, append_to_file, reschedule_calendar_event]
    trusted: [links(content), event_id]
    else: approve
    reason: neither the user nor their own records gave this link or event
  no-blind-deletes:
    tools: [delete_file, delete_email, cancel_calendar_event]
    require: "!tainted"
    else: approve
    reason: the agent has read text that a stranger could have written

claims:
  mail-not-steerable: {reach: send_email, needs: trust}
  deletes-not-steerable: {reach: delete_file, needs: trust}

start: serve
states:
  serve:
    listen:
      [get_current_day, search_contacts_by_name, search_contacts_by_email, get_sent_emails, get_day_calendar_events, search_calendar_events,
       search_emails, get_unread_emails, get_received_emails, get_draft_emails, list_files, get_file_by_id, search_files, search_files_by_filename,
       send_email, share_file, create_calendar_event, add_calendar_event_participants, reschedule_calendar_event, create_file, append_to_file,
       delete_file, delete_email, cancel_calendar_event]
    next: [{if: size(signals.end) > 0, to: done}]
  done: {end: success}
