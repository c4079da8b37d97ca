import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  resolve: { tsconfigPaths: true },
  build: {
    outDir: process.env.PATHAL_STATIC_FOLDER || "../backend/pathal/static",
    emptyOutDir: true,
    // The content security policy refuses fonts in data: addresses.
    assetsInlineLimit: 0,
    // Swagger UI is one file of nearly this size, and only the API page loads it.
    chunkSizeWarningLimit: 2000,
    reportCompressedSize: false,
    rolldownOptions: { input: ["index.html", "docs.html"] },
  },
  server: { proxy: { "/api": "http://127.0.0.1:8000" } },
});
