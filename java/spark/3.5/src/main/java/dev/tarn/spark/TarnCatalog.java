package dev.tarn.spark;

/**
 * A catalog of the tables under one URI. Set {@code spark.sql.catalog.NAME} to this class, and
 * {@code spark.sql.catalog.NAME.warehouse} to the URI. Its other settings are storage options.
 */
public final class TarnCatalog extends Warehouse {}
