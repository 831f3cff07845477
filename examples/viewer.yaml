# What the Example list of `stride view` opens: each name, with the command's arguments from this folder.
workcell: []
shelf, holding a can: [shelf/scene.yaml, shelf/request.yaml]
objectives: [shelf/scene.yaml, shelf/request.yaml, --objective, shelf/objectives.yaml, --best, "3"]
sequence: [sequence/scene.yaml, sequence/sequence.yaml]
bin picking: [bin_picking/scene.yaml, bin_picking/sequence.yaml]
task: [drawer_shelf/task.yaml, --goal, "both cans in the drawer, and the drawer shut"]
two arms: [hand_over/scene.yaml, hand_over/request.yaml, --robot, dual_fr3]
hand-over: [hand_over/scene.yaml, hand_over/sequence.yaml, --robot, dual_fr3]
