package dev.tarn.cli;

import java.io.InputStream;
import java.io.PrintWriter;

/** The three standard streams. Results go to the output, and all else to the errors. */
record Console(InputStream input, JsonOutput output, PrintWriter errors) {}
