"""`stride view`: a page on which to drag goals and obstacles. It has no way to reach a real arm."""
