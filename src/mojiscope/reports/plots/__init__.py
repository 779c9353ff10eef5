"""The plots. They know nothing of studies. Build and render them within `style.use_plot_style`."""
