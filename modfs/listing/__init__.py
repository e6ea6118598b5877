"""Finding out what is there: stat, listings and glob, for trees and for stores of keys."""
