@rem The npm scripts start with exec, so that a POSIX shell hands its signals to Weir. This is exec for cmd.exe.
@%*
