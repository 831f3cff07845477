"""MoveIt's messages that change or report a live scene."""
