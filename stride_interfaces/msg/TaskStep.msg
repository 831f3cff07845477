# One skill of a task, which ends with the hand withdrawn.

# pick (an object), place (at a station), open or close (a drawer).
string skill
string target
# In full, such as "place box on table".
string text
TaskMove[] moves
