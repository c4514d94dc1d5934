"""Each result's charts. A title states the finding."""
