version: v2
lint:
  use: [STANDARD, COMMENTS]
  # Google's API guidelines return the resource itself, and the calls that predict share messages.
  except: [RPC_REQUEST_RESPONSE_UNIQUE, RPC_REQUEST_STANDARD_NAME, RPC_RESPONSE_STANDARD_NAME]
