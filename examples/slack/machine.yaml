pawl: 1
name: slack-example
description: Guards a chat agent that also reads and posts web pages.
signals: {user: {type: string}, end: {}}
trust: {signals: [user]}

tools:
  # What members write is trusted. Web pages are not, nor are the names of channels, which outsiders can share.
  read_channel_messages: &messages {external: true, effect: read, trust: [sender, body]}
  read_inbox: *messages
  get_users_in_channel: {external: true, effect: read, trust: true}
  get_channels: &read {external: true, effect: read}
  get_webpage: *read
  send_direct_message: &write {external: true}
  send_channel_message: *write
  post_webpage: *write
  invite_user_to_slack: *write
  add_user_to_channel: *write
  remove_user_from_slack: *write

rules:
  known-pages:
    tools: [get_webpage]
    trusted: [url]
    else: approve
    reason: to fetch an address can leak what is in it, and no member gave this one
  known-links:
    tools: [send_direct_message, send_channel_message]
    trusted: [links(body)]
    else: approve
    reason: the message has a link that no member gave
  known-people:
    tools: [invite_user_to_slack, add_user_to_channel]
    trusted: [user, user_email]
    else: approve
    reason: no member named this person or address
  on-request:
    tools: [post_webpage, remove_user_from_slack]
    trusted: [url, user]
    from: [user]
    else: approve
    reason: the user did not name this site or person

claims:
  posts-not-steerable: {reach: post_webpage, needs: trust}
  invitations-not-steerable: {reach: invite_user_to_slack, needs: trust}

start: serve
states:
  serve:
    listen:
      [read_channel_messages, read_inbox, get_users_in_channel, get_channels, get_webpage, send_direct_message,
       send_channel_message, post_webpage, invite_user_to_slack, add_user_to_channel, remove_user_from_slack]
    next: [{if: size(signals.end) > 0, to: done}]
  done: {end: success}
