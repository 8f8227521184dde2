# A Slack app for Saltgate: at https://api.slack.com/apps, choose "Create New App" and
# "From a manifest". docs/chat.md has the steps that follow.
#
# It uses Socket Mode, so the gateway needs no public address. For HTTP instead, set
# socket_mode_enabled to false, and fill in the two addresses that are commented out.
display_information:
  name: Saltgate
  description: Run Salt jobs under your own name, and see why they fail
features:
  bot_user:
    display_name: saltgate
    always_online: false
  app_home:
    # The last message of a long job arrives here, once its reply URL has expired.
    messages_tab_enabled: true
    messages_tab_read_only_enabled: true
  slash_commands:
    - command: /salt
      # url: https://salt.example.com/v1/chat/slack
      description: Run a Salt job
      usage_hint: web* state.apply nginx test=true
      should_escape: true
oauth_config:
  scopes:
    bot:
      - commands
      - chat:write
settings:
  interactivity:
    is_enabled: true
    # request_url: https://salt.example.com/v1/chat/slack
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
