"""Everything people look at: the window, the overlay, clips, plots and the progress bar."""
