"""The pack of cards, drawn once as outlines. Pillow paints them, and the browser gets them as SVG."""
