# One skill of a task. The hand withdraws in the next step's reach, or else at the end of this one.

# pick (an object), place (at a station), open or close (a drawer).
string skill
string target
# In full, such as "place box on table".
string text
TaskMove[] moves
